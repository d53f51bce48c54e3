/* Cleave: partitioned arrays and tasks across GPUs. See status.h for the shared conventions. */
#ifndef CLEAVE_H
#define CLEAVE_H

#include <cleave/accumulate.h>
#include <cleave/array.h>
#include <cleave/copy.h>
#include <cleave/create.h>
#include <cleave/dry_run.h>
#include <cleave/dtype.h>
#include <cleave/elementwise.h>
#include <cleave/expression.h>
#include <cleave/feed.h>
#include <cleave/file.h>
#include <cleave/groupby.h>
#include <cleave/histogram.h>
#include <cleave/index.h>
#include <cleave/launch.h>
#include <cleave/manipulate.h>
#include <cleave/npy.h>
#include <cleave/operator.h>
#include <cleave/ranks.h>
#include <cleave/reduce.h>
#include <cleave/replay.h>
#include <cleave/runtime.h>
#include <cleave/scalar.h>
#include <cleave/scan.h>
#include <cleave/scope.h>
#include <cleave/slab.h>
#include <cleave/sort.h>
#include <cleave/statistics.h>
#include <cleave/status.h>
#include <cleave/stream.h>
#include <cleave/task.h>
#include <cleave/trace.h>
#include <cleave/transfer.h>
#include <cleave/view.h>

#endif
