# shellcheck shell=bash disable=SC2034
# The guards that mutants.sh removes: a name, a file under src/core, the guard's
# text, and what stands in its place.

test=schedule_test

mutant 'bucket: spend without winning the lock' store/partition.h \
  'expected, expected | Control::kLocked, kAcquire, kRelaxed);' \
  'expected, expected | Control::kLocked, kAcquire, kRelaxed) || true;'
mutant 'bucket: refuse from a torn read' request/acquire.cc \
  '!partition->Unchanged(seen)' 'false'
mutant 'bucket: unlock without a new version' store/partition.h \
  'control.bits() + Control::kOneVersion' 'control.bits()'
mutant 'bucket: unlock without release' store/partition.h \
  'Control::kOneVersion, kRelease)' 'Control::kOneVersion, kRelaxed)'

mutant 'batch: refuse while tokens lie in one' surface/books.cc \
  'return !anonymous_caller || open_anonymous == 0;' 'return true;'
mutant 'batch: refuse while total or permits lie in one' surface/books.cc \
  'return open_named == 0 && open_anonymous == 0;' 'return true;'
mutant 'batch: close with a load and a store' surface/batch.h \
  'word_.exchange(kClosed, kAcquireRelease);' \
  'word_.load(kAcquire); word_.store(kClosed, kRelease);'
mutant 'batch: keep open when the clock moves' surface/commons.cc \
  'now != batch_time_' 'false'
mutant 'batch: leave strangers outside their share' surface/commons.cc \
  'books_.Undercuts(draw, now)' 'false'
mutant 'batch: repeat a stale refusal' surface/commons.h \
  'return lane.snapshot_version == version_.load(kRelaxed);' \
  'return lane.snapshot_version != 0;'

mutant 'growth: add without looking again' surface/roster.cc \
  'store_.FindAndLock(hashed, caller.partition) ||' ''
mutant 'growth: trust a miss without the lock' surface/roster.cc \
  'const std::lock_guard lock(store_.shard(PartitionStore::ShardOf(hashed)));' ''
mutant 'growth: publish a mask without release' store/segment_directory.cc \
  'mask_.store(size() - 1, kRelease);' 'mask_.store(size() - 1, kRelaxed);'
mutant 'growth: move without the parity' store/locked_partition.cc \
  'moved.With(Control::kParity, control_.bits() & Control::kParity)' 'moved'
mutant 'growth: overflow on a miss during a split' surface/roster.cc \
  'epoch % 2 == 0 &&' ''

mutant 'reclaim: keep an extension that changed hands' store/locked_partition.h \
  'if (!partition.Unchanged(seen)) {' 'if (false) {'
mutant 'reclaim: follow a stale extension' store/locked_partition.h \
  'if (!partition.Unchanged(seen)) return Outcome::kChanged;' ''
mutant 'reclaim: keep a slot that changed hands' store/partition_store.h \
  'if (partition->Holds(key, seen)) return true;' 'return true;'
mutant 'reclaim: follow a stale long name' store/partition.h \
  'while (!Unchanged(seen));' 'while (false);'
mutant 'reclaim: forget under a permit or waiter' surface/roster.cc \
  '!caller.partition.idle() ||' ''
mutant 'reclaim: pass the cap' surface/roster.cc \
  'while (held < cap)' 'while (held <= cap)'

mutant 'permit: return to a closed batch' surface/batch.h \
  'word != kClosed &&' ''
mutant 'permit: let the surface go first' surface/commons.cc \
  'if (books().in_flight > 0)' 'if (false)'
mutant 'permit: keep the surface for ever' surface/commons.cc \
  'if (books_.in_flight == 0)' 'if (false)'

mutant 'wait: join after the deadline' request/waiter.cc \
  'std::max(own_turn, total_turn) > deadline_' 'false'
mutant 'wait: move up without a wake-up' request/waiter.cc \
  'if (earlier && wake_)' 'if (false)'

mutant 'change: decide on a stale policy' request/acquire.cc \
  '!surface.policy().IsCurrent(lane->policy.get())' '!lane->policy'
mutant 'change: leave partitions behind' surface/surface_state.cc \
  'roster_.CatchUp(*Lanes::Lease(lanes_));' ''
mutant 'change: apply two at once' api/surfaces.cc \
  'const std::lock_guard apply_lock(apply_mutex_);' ''

test=model_test

mutant 'model: round a retry time down' bucket/bucket.h \
  'Saturate(DivideUp(ticks, rate.ticks_per_ns))' \
  'Saturate(Divide(ticks, rate.ticks_per_ns))'
mutant 'model: use 64 bits past their range' request/acquire.cc \
  'now > policy.plain_narrow_until' 'false'
mutant 'model: follow a clock backwards' time/time_source.cc \
  'return std::max(newest, reading);' 'return reading;'
mutant 'model: round the share down' policy/policy.cc \
  'whole * percent + 99' 'whole * percent'
mutant 'model: let a stranger put total in debt' request/waiter.cc \
  'owes_total_ = total.by_share ||' 'owes_total_ ='
mutant 'model: stop probing too soon' store/segment.cc \
  'CountPassing(group, 1);' ''
