# PT decoding takes the lengths of instructions from Zydis.
HOST_LIBS += -lZydis
