-- Has LuaJIT write a perf map, whatever it was built with: luajit -l perf_map SCRIPT
local ffi = require("ffi")
local util = require("jit.util")

ffi.cdef("int getpid(void);")

local map = assert(io.open(("/tmp/perf-%d.map"):format(ffi.C.getpid()), "w"))
local origin

-- A trace is a hot path, not a function, so it is named for the line at which it begins.
jit.attach(function(event, trace, func, pc)
    if event == "start" then
        origin = util.funcinfo(func, pc).loc or "builtin"
    elseif event == "stop" then
        local code, address = util.tracemc(trace)

        map:write(("%x %x TRACE_%d::%s\n"):format(address, #code, trace, origin))
        map:flush()
    end
end, "trace")
