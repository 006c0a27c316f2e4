/* HotSpot's compiled code keeps data in RBP unless it is told not to, and the walk cannot see that.
 */
#pragma once

#include "host/trace/stack.h"

/* Takes "whole" from a stack that goes through such code. */
void java_doubt_stack(struct trace *trace, u64 thread, u64 time, struct stack *stack);

#define JAVA_FRAME_POINTER_FLAG "-XX:+PreserveFramePointer"
