/* arch/x86/platform.h - what .NET and the dynamic linker call this processor. */
#pragma once

#define TARGET_DOTNET_NAME "x64"           /* as in the runtime identifier linux-x64 */
#define TARGET_READY_TO_RUN_MACHINE 0xFD1D /* the COFF machine of its class library for Linux */
#define TARGET_LINKER_CACHE_FLAGS 0x0303   /* of its libraries in /etc/ld.so.cache */
#define TARGET_HAS_ROBUST_NAMED_MUTEXES 1  /* whether `dotnet` shares a pthread mutex, or else locks a file */
#define TARGET_MAX_ALIGNMENT 64            /* of any type's data, in bytes */
