#pragma once

/* Fails unless the virtual PMU's plugin can work in the QEMU that is installed. */
void qemu_require_plugin_support(void);
