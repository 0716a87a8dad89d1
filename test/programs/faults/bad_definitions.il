// Each type here is loaded by name: those that break a rule of overriding, variance or access raise TypeLoadException.
.assembly extern System.Runtime { .ver 10:0:0:0 }
.assembly extern System.Console { .ver 10:0:0:0 }
.assembly bad_definitions { }

.class private interface abstract IConsumer`1<-T> { }
.class private interface abstract IGeneric {
  .method public abstract virtual newslot instance void Run<T>() { }
}
.class private Base extends [System.Runtime]System.Object {
  .method public virtual newslot instance void Run() { ret }
  .method public virtual newslot instance object Make() { ldnull  ret }
  .method public virtual newslot instance void Generic<class T>() { ret }
  .method private virtual newslot strict instance void Hidden() { ret }
  .method public instance void Plain() { ret }
  .class nested private Secret extends [System.Runtime]System.Object { }
  .class nested private interface abstract ISecret { }
}

.class private VariantClass`1<+T> extends [System.Runtime]System.Object { }
.class private interface abstract CovariantArgument`1<+T> {
  .method public abstract virtual newslot instance void Take(!T) { }
}
.class private interface abstract CovariantByRef`1<+T> {
  .method public abstract virtual newslot instance !T& Give() { }
}
.class private interface abstract CovariantBase`1<+T> implements class IConsumer`1<!T> { }
.class private interface abstract CovariantConstraint`1<+T> {
  .method public abstract virtual newslot instance void Take<(!T) U>() { }
}
.class private interface abstract TwiceContravariant`1<+T> {
  .method public abstract virtual newslot instance !T[] Take(class IConsumer`1<!T>) { }
}
.class private interface abstract Expanding`1<T> implements class IConsumer`1<class Expanding`1<class Expanding`1<!T>>> { }
.class private interface abstract Recursive`1<T> implements class IConsumer`1<class Recursive`1<!T>> { }
.class private FromParameter`1<T> extends !0 { }

.class private NarrowsAccess extends Base {
  .method family virtual instance void Run() { ret }
}
.class private OverridesHidden extends Base {
  .method public virtual instance void Hidden() { ret }
}
.class private OverridesPlain extends Base {
  .method public virtual newslot instance void Other() { .override Base::Plain  ret }
}
.class private OverridesTwice extends Base {
  .method public virtual newslot instance void First() { .override Base::Run  ret }
  .method public virtual newslot instance void Second() { .override Base::Run  ret }
}
.class private OverridesStranger extends [System.Runtime]System.Object {
  .method public virtual newslot instance void Run() { .override Base::Run  ret }
}
.class private ValueResult extends Base {
  .method public virtual newslot instance int32 Make() {
    .override method instance object Base::Make()
    ldc.i4.0  ret
  }
}
.class private NarrowerResult extends Base {
  .method public virtual newslot instance string Make() {
    .override method instance object Base::Make()
    ldnull  ret
  }
}
.class private AddsConstraint extends Base {
  .method public virtual instance void Generic<class .ctor T>() { ret }
}
.class private DropsConstraint extends Base {
  .method public virtual instance void Generic<T>() { ret }
}
.class private ConstrainsInterface extends [System.Runtime]System.Object implements IGeneric {
  .method public virtual newslot instance void Run<(Base) T>() { ret }
}
.class private FromSecret extends Base/Secret { }
.class private ImplementsSecret extends [System.Runtime]System.Object implements Base/ISecret { }
.class private StaticSpan extends [System.Runtime]System.Object {
  .field static valuetype [System.Runtime]System.Span`1<int32> span
}
.class private explicit sealed FarField extends [System.Runtime]System.ValueType { .field [1073741824] int32 far }
.class private sequential sealed Unfinished extends [System.Runtime]System.ValueType implements IGeneric { }
.class private Box`1<T> extends [System.Runtime]System.Object {
  .method public static void Touch() { ret }
}

.class private abstract sealed Program extends [System.Runtime]System.Object {
  .method static void Try(string name) {
    .locals init (string outcome)
    .try {
      ldarg.0  ldc.i4.1  call class [System.Runtime]System.Type [System.Runtime]System.Type::GetType(string, bool)  pop
      ldstr "loads"  stloc.0  leave.s done
    } catch [System.Runtime]System.TypeLoadException {
      pop  ldstr "TypeLoadException"  stloc.0  leave.s done
    }
  done:
    ldstr "{0}: {1}"  ldarg.0  ldloc.0
    call void [System.Console]System.Console::WriteLine(string, object, object)
    ret
  }

  .method static void FaultyLocal() noinlining {
    .locals init (valuetype Unfinished local)
    ldloca.s 0  initobj Unfinished  ret
  }
  .method static void NoArguments() noinlining { call void Box`1::Touch()  ret }
  .method static void Run(string label, native int work) {
    .try {
      ldarg.1  calli void()  leave.s done
    } catch [System.Runtime]System.TypeLoadException {
      pop  ldstr "{0}: TypeLoadException"  ldarg.0
      call void [System.Console]System.Console::WriteLine(string, object)  leave.s done
    }
  done:
    ret
  }

  .method static void Main() {
    .entrypoint
    ldstr "VariantClass`1"  call void Program::Try(string)
    ldstr "CovariantArgument`1"  call void Program::Try(string)
    ldstr "CovariantByRef`1"  call void Program::Try(string)
    ldstr "CovariantBase`1"  call void Program::Try(string)
    ldstr "CovariantConstraint`1"  call void Program::Try(string)
    ldstr "TwiceContravariant`1"  call void Program::Try(string)
    ldstr "Expanding`1"  call void Program::Try(string)
    ldstr "Recursive`1"  call void Program::Try(string)
    ldstr "FromParameter`1"  call void Program::Try(string)
    ldstr "NarrowsAccess"  call void Program::Try(string)
    ldstr "OverridesHidden"  call void Program::Try(string)
    ldstr "OverridesPlain"  call void Program::Try(string)
    ldstr "OverridesTwice"  call void Program::Try(string)
    ldstr "OverridesStranger"  call void Program::Try(string)
    ldstr "ValueResult"  call void Program::Try(string)
    ldstr "NarrowerResult"  call void Program::Try(string)
    ldstr "AddsConstraint"  call void Program::Try(string)
    ldstr "DropsConstraint"  call void Program::Try(string)
    ldstr "ConstrainsInterface"  call void Program::Try(string)
    ldstr "FromSecret"  call void Program::Try(string)
    ldstr "ImplementsSecret"  call void Program::Try(string)
    ldstr "StaticSpan"  call void Program::Try(string)
    ldstr "FarField"  call void Program::Try(string)
    ldstr "a local of a faulty struct"  ldftn void Program::FaultyLocal()  call void Program::Run(string, native int)
    ldstr "a generic type without arguments"  ldftn void Program::NoArguments()  call void Program::Run(string, native int)
    ret
  }
}
