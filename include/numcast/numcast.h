// All of numcast::numcast. Each header can also be included alone.
#ifndef NUMCAST_NUMCAST_H_
#define NUMCAST_NUMCAST_H_

#include "numcast/array_view.h"
#include "numcast/backend.h"
#include "numcast/cast.h"
#include "numcast/core.h"

#endif  // NUMCAST_NUMCAST_H_
