// Overriding that C# cannot write: by another name, through a chain of slots, and of interfaces that become one.
.assembly extern System.Runtime { .ver 10:0:0:0 }
.assembly extern System.Console { .ver 10:0:0:0 }
.assembly il_overriding { }

.class private Root extends [System.Runtime]System.Object {
  .method public virtual newslot instance string Name() { ldstr "Root.Name"  ret }
}
.class private Renames extends Root {
  .method public virtual newslot instance string Alias() { .override Root::Name  ldstr "Renames.Alias"  ret }
}
.class private OverridesAlias extends Renames {
  .method public virtual instance string Alias() { ldstr "OverridesAlias.Alias"  ret }
}
.class private OverridesName extends Renames {
  .method public virtual instance string Name() { ldstr "OverridesName.Name"  ret }
}

.class private interface abstract INamed`1<T> {
  .method public abstract virtual newslot instance string Name() { }
}
.class private First`1<T> extends [System.Runtime]System.Object implements class INamed`1<!T> {
  .method public virtual newslot instance string Name() { ldstr "First.Name"  ret }
}
.class private Second`2<T, U> extends class First`1<!T> implements class INamed`1<!U> {
  .method private virtual newslot final instance string ForT() {
    .override method instance string class INamed`1<!T>::Name()
    ldstr "Second.ForT"  ret
  }
  .method private virtual newslot final instance string ForU() {
    .override method instance string class INamed`1<!U>::Name()
    ldstr "Second.ForU"  ret
  }
}

.class private abstract sealed Program extends [System.Runtime]System.Object {
  .method static !!T Make<T>() {
    ldtoken !!T
    call class [System.Runtime]System.Type [System.Runtime]System.Type::GetTypeFromHandle(valuetype [System.Runtime]System.RuntimeTypeHandle)
    call object [System.Runtime]System.Runtime.CompilerServices.RuntimeHelpers::GetUninitializedObject(class [System.Runtime]System.Type)
    unbox.any !!T  ret
  }
  .method static void Show(string text) { ldarg.0  call void [System.Console]System.Console::WriteLine(string)  ret }

  .method static void Main() {
    .entrypoint
    call !!0 Program::Make<class Renames>()  callvirt instance string Root::Name()  call void Program::Show(string)
    call !!0 Program::Make<class OverridesAlias>()  callvirt instance string Root::Name()  call void Program::Show(string)
    call !!0 Program::Make<class OverridesName>()  callvirt instance string Root::Name()  call void Program::Show(string)
    call !!0 Program::Make<class OverridesName>()  callvirt instance string Renames::Alias()  call void Program::Show(string)
    call !!0 Program::Make<class Second`2<int32, int64>>()
    callvirt instance string class INamed`1<int64>::Name()  call void Program::Show(string)
    call !!0 Program::Make<class Second`2<int32, int32>>()
    callvirt instance string class INamed`1<int32>::Name()  call void Program::Show(string)
    ret
  }
}
