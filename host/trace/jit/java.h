/* HotSpot's compiled code keeps data in RBP unless it is told not to, and the walk cannot see that.
 */
#pragma once

#include "host/trace/samples.h"

/* Takes "whole" from a stack that goes through such code. */
void java_doubt_stack(struct trace *trace, struct trace_sample *sample);

#define JAVA_FRAME_POINTER_FLAG "-XX:+PreserveFramePointer"
