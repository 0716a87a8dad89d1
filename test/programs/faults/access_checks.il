// IL may name only what its method has access to; the type arguments that it was given are exempt.
.assembly extern System.Runtime { .ver 10:0:0:0 }
.assembly extern System.Console { .ver 10:0:0:0 }
.assembly extern System.Private.CoreLib { .ver 10:0:0:0 }
.assembly access_checks { }

.class private Vault extends [System.Runtime]System.Object {
  .field private static int32 secret
  .method private static void Private() { ret }
  .method family static void Family() { ret }
  .method assembly static void Assembly() { ret }
  .method public static void PassSecret() noinlining { call void Cases::Use<class Vault/Secret>()  ret }
  .class nested private Secret extends [System.Runtime]System.Object {
    .method public static void Public() { ret }
  }
  .class nested public Insider extends [System.Runtime]System.Object {
    .method public static void Peek() noinlining { ldsfld int32 Vault::secret  pop  ret }
  }
}
.class private Heir extends Vault {
  .method public static void Inherit() noinlining { call void Vault::Family()  ret }
}

.class private abstract sealed Cases extends [System.Runtime]System.Object {
  .method public static void Use<T>() noinlining { call !!0[] [System.Runtime]System.Array::Empty<!!T>()  pop  ret }
  .method public static void Private() noinlining { call void Vault::Private()  ret }
  .method public static void Pointer() noinlining { ldftn void Vault::Private()  pop  ret }
  .method public static void Family() noinlining { call void Vault::Family()  ret }
  .method public static void Assembly() noinlining { call void Vault::Assembly()  ret }
  .method public static void Field() noinlining { ldsfld int32 Vault::secret  pop  ret }
  .method public static void Owner() noinlining { call void Vault/Secret::Public()  ret }
  .method public static void Type() noinlining { ldc.i4.0  newarr Vault/Secret  pop  ret }
  .method public static void Argument() noinlining { call void Cases::Use<class Vault/Secret>()  ret }
  .method public static void Internal() noinlining {
    call void [System.Private.CoreLib]System.ThrowHelper::ThrowNotSupportedException()  ret
  }
}

.class private abstract sealed Program extends [System.Runtime]System.Object {
  .method static void Try(string label, native int work) {
    .locals init (string outcome)
    .try {
      ldarg.1  calli void()
      ldstr "completed"  stloc.0  leave.s done
    } catch [System.Runtime]System.Exception {
      callvirt instance class [System.Runtime]System.Type [System.Runtime]System.Object::GetType()
      callvirt instance string [System.Runtime]System.Reflection.MemberInfo::get_Name()
      stloc.0  leave.s done
    }
  done:
    ldstr "{0}: {1}"  ldarg.0  ldloc.0
    call void [System.Console]System.Console::WriteLine(string, object, object)
    ret
  }

  .method static void Main() {
    .entrypoint
    ldstr "private method"  ldftn void Cases::Private()  call void Program::Try(string, native int)
    ldstr "pointer to a private method"  ldftn void Cases::Pointer()  call void Program::Try(string, native int)
    ldstr "family method"  ldftn void Cases::Family()  call void Program::Try(string, native int)
    ldstr "family method, from an heir"  ldftn void Heir::Inherit()  call void Program::Try(string, native int)
    ldstr "assembly method"  ldftn void Cases::Assembly()  call void Program::Try(string, native int)
    ldstr "private field"  ldftn void Cases::Field()  call void Program::Try(string, native int)
    ldstr "private field, from a nested type"  ldftn void Vault/Insider::Peek()  call void Program::Try(string, native int)
    ldstr "method of a private type"  ldftn void Cases::Owner()  call void Program::Try(string, native int)
    ldstr "private type"  ldftn void Cases::Type()  call void Program::Try(string, native int)
    ldstr "private type as an argument"  ldftn void Cases::Argument()  call void Program::Try(string, native int)
    ldstr "private type, given by its owner"  ldftn void Vault::PassSecret()  call void Program::Try(string, native int)
    ldstr "another assembly's internals"  ldftn void Cases::Internal()  call void Program::Try(string, native int)
    ret
  }
}
