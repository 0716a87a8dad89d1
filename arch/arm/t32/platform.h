/* arch/arm/t32/platform.h - what .NET and the dynamic linker call this processor. */
#pragma once

#define TARGET_DOTNET_NAME "arm"           /* as in the runtime identifier linux-arm */
#define TARGET_READY_TO_RUN_MACHINE 0x7ABD /* the COFF machine of its class library for Linux */
#define TARGET_LINKER_CACHE_FLAGS 0x0903   /* of its libraries in /etc/ld.so.cache */
#define TARGET_HAS_ROBUST_NAMED_MUTEXES 0  /* whether `dotnet` shares a pthread mutex, or else locks a file */
#define TARGET_MAX_ALIGNMENT 8             /* of any type's data, in bytes */
