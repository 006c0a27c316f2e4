-- Two loops, of which the first runs three times as long. The argument is the number of rounds.
local x = 1

local function thrice()
    for i = 1, 300000 do x = (x * 3 + i) % 65521 end
end

local function once()
    for i = 1, 100000 do x = (x * 3 + i) % 65521 end
end

for _ = 1, tonumber(arg[1]) do
    thrice()
    once()
end
print(x)
