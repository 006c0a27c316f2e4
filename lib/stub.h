/* What the command and boot/stub/ agree on. */
#pragma once

#define STUB_IMAGE_NAME   "opt/baretrace/image"
#define STUB_MESSAGE_PORT 0x403
#define STUB_READY        "baretrace stub: ready\n"
