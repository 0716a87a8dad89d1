/* arch/arm/t32/platform.h - what .NET calls this processor. */
#pragma once

#define TARGET_DOTNET_NAME "arm"           /* as in the runtime identifier linux-arm */
#define TARGET_READY_TO_RUN_MACHINE 0x7ABD /* the COFF machine of its class library for Linux */
