// Storage that C# cannot name: arrays of one dimension with bounds, and statics that share the image's data.
.assembly extern System.Runtime { .ver 10:0:0:0 }
.assembly extern System.Console { .ver 10:0:0:0 }
.assembly il_storage { }

.data Shared = bytearray (01 00 00 00 02 00 00 00)

.class private abstract sealed Program extends [System.Runtime]System.Object {
  .field static int32 low at Shared
  .field static int64 whole at Shared

  .method static void Use(int64[0...] values, int32 index) noinlining {
    .try {
      ldarg.0  ldarg.1  ldc.i8 42  call instance void int64[0...]::Set(int32, int64)
      ldarg.0  ldarg.1  call instance int64& int64[0...]::Address(int32)  dup  ldind.i8  ldarg.1  conv.i8  add  stind.i8
      ldstr "{0} holds {1}"  ldarg.0
      ldarg.0  ldarg.1  call instance object [System.Runtime]System.Array::GetValue(int32)
      call void [System.Console]System.Console::WriteLine(string, object, object)
      leave.s done
    } catch [System.Runtime]System.IndexOutOfRangeException {
      pop  ldstr "out of range"  call void [System.Console]System.Console::WriteLine(string)  leave.s done
    }
  done:
    ret
  }

  .method static void Main() {
    .entrypoint
    ldc.i4.3  newobj instance void int64[0...]::.ctor(int32)
    dup  ldc.i4.2  call void Program::Use(int64[0...], int32)
    ldc.i4.3  call void Program::Use(int64[0...], int32)
    ldc.i4.5  ldc.i4.3  newobj instance void int64[0...]::.ctor(int32, int32)
    dup  ldc.i4.7  call void Program::Use(int64[0...], int32)
    ldc.i4.4  call void Program::Use(int64[0...], int32)

    ldc.i4.7  stsfld int32 Program::low
    ldsfld int64 Program::whole  call void [System.Console]System.Console::WriteLine(int64)
    ret
  }
}
