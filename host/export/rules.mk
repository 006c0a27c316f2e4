# The compiler does not see the files that assets.c takes in with .incbin.
$(foreach kind,host sanitized fuzz,$(BUILD)/obj/$(kind)/host/export/assets.o): \
        $(wildcard host/export/web/*)
