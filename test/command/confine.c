/* confine RULES COMMAND...: runs a command as a hardened service would be run. RULES may name any of:
 *   memfd    a seccomp filter denies memfd_create
 *   filter   one denies writable code, and making memory executable, as systemd's MemoryDenyWriteExecute does
 *   mdwe     the kernel does that itself, from Linux 6.3; the exit status is 77 where it cannot */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1, UNSUPPORTED = 77 };

/* Denies the call when its third argument has all of `bits`. */
static int deny(unsigned call, unsigned bits)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, bits, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){sizeof steps / sizeof *steps, steps});
}

int main(int argc, char **argv)
{
    if (argc < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) != 0)
        return 2;
    if ((strstr(argv[1], "memfd") && deny(SYS_memfd_create, 0)) ||
        (strstr(argv[1], "filter") && (deny(SYS_mmap, PROT_WRITE | PROT_EXEC) || deny(SYS_mprotect, PROT_EXEC))) ||
        (strstr(argv[1], "mdwe") && prctl(SET_MDWE, (long)REFUSE_EXEC_GAIN, 0L, 0L, 0L)))
        return UNSUPPORTED;
    execv(argv[2], argv + 2);
    return 127;
}
