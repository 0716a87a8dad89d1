/* arch/x86/platform.h - what .NET calls this processor. */
#pragma once

#define TARGET_DOTNET_NAME "x64"           /* as in the runtime identifier linux-x64 */
#define TARGET_READY_TO_RUN_MACHINE 0xFD1D /* the COFF machine of its class library for Linux */
