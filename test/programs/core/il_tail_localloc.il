// A method that has used localloc keeps its frame through a `tail.` call, so the callee can read that memory.
.assembly extern System.Runtime { .ver 10:0:0:0 }
.assembly extern System.Console { .ver 10:0:0:0 }
.assembly il_tail_localloc { }

.class private abstract sealed Program extends [System.Runtime]System.Object {
  .method static int32 Read(int32* address) noinlining {
    ldc.i4 512  localloc  ldc.i4.m1  ldc.i4 512  initblk
    ldarg.0  ldind.i4  ret
  }
  .method static int32 Pass() noinlining {
    ldc.i4.4  localloc
    dup  ldc.i4 1234  stind.i4
    tail. call int32 Program::Read(int32*)  ret
  }
  .method static void Main() {
    .entrypoint
    call int32 Program::Pass()  call void [System.Console]System.Console::WriteLine(int32)  ret
  }
}
