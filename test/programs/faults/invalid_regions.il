// Control may enter and leave a protected block, a handler or a filter only as ECMA-335 I.12.4.2.8 allows.
.assembly extern System.Runtime { .ver 10:0:0:0 }
.assembly extern System.Console { .ver 10:0:0:0 }
.assembly invalid_regions { }

.class private abstract sealed Cases extends [System.Runtime]System.Object {
  .method public static void Nothing() noinlining { ret }
  .method public static void IntoCatch() noinlining {
    .try { call void Cases::Nothing()  leave after } catch [System.Runtime]System.Object { pop  inside: leave done }
  after: br inside
  done: ret
  }
  .method public static void IntoTry() noinlining {
    br inside
    .try { nop  inside: call void Cases::Nothing()  leave done } finally { endfinally }
  done: ret
  }
  .method public static void LeaveIntoTry() noinlining {
    .try { call void Cases::Nothing()  leave inside } finally { endfinally }
    .try { nop  inside: call void Cases::Nothing()  leave done } finally { endfinally }
  done: ret
  }
  .method public static void IntoFilter() noinlining {
    .try { call void Cases::Nothing()  leave after } filter { pop  inside: ldc.i4.1  endfilter } { pop  leave done }
  after: br inside
  done: ret
  }
  .method public static void FallsIntoFilter() noinlining {
    .try { call void Cases::Nothing()  ldnull } filter { pop  ldc.i4.1  endfilter } { pop  leave done }
  done: ret
  }
  .method public static void LeaveIntoFilter() noinlining {
    .try { call void Cases::Nothing()  leave inside } filter { pop  inside: ldc.i4.1  endfilter } { pop  leave done }
  done: ret
  }
  .method public static void IntoFinally() noinlining {
    .try { call void Cases::Nothing()  leave after } finally { inside: endfinally }
  after: br inside
  }
  .method public static void IntoFault() noinlining {
    .try { call void Cases::Nothing()  leave after } fault { inside: endfault }
  after: br inside
  }
  .method public static void OutOfFilter() noinlining {
    .try { ldnull  throw } filter { pop  br done } { pop  leave done }
  done: ret
  }
  .method public static void FilterFalls() noinlining {
    .try { ldnull  throw } filter { nop } { pop  leave done }
  done: ret
  }
  .method public static void OutOfFinally() noinlining {
    .try { call void Cases::Nothing()  leave done } finally { br done }
  done: ret
  }
  .method public static void OutOfCatch() noinlining {
    .try { ldnull  throw } catch [System.Runtime]System.Object { pop  br done }
  done: ret
  }
  .method public static void OutOfTry() noinlining {
    .try { call void Cases::Nothing()  br done } finally { endfinally }
  done: ret
  }
  .method public static void LeaveTwoHandlers() noinlining {
    .try { call void Cases::Nothing()  leave done } finally {
      .try { ldnull  throw } catch [System.Runtime]System.Object { pop  leave done }
    }
  done: ret
  }
  .method public static int32 One() noinlining { ldc.i4.1  ret }
  .method public static void TailInTry() noinlining {
    .try { tail. call void Cases::Nothing()  leave done } finally { endfinally }
  done: ret
  }
  .method public static void TailInCatch() noinlining {
    .try { ldnull  throw } catch [System.Runtime]System.Object { pop  tail. call void Cases::Nothing()  leave done }
  done: ret
  }
  .method public static void TailGoesOn() noinlining {
    tail. call void Cases::Nothing()  nop  ret
  }
  .method public static void TailPops() noinlining {
    tail. call int32 Cases::One()  pop  ret
  }
  .method public static void TailOfNoCall() noinlining {
    tail. nop  ret
  }
  .method public static void JumpInTry() noinlining {
    .try { jmp void Cases::Nothing() } finally { endfinally }
    ret
  }
  .method public static void StackAtTry() noinlining {
    ldc.i4.1
    .try { pop  call void Cases::Nothing()  leave done } finally { endfinally }
  done: ret
  }
  .method public static void StackAtTryInCatch() noinlining {
    .try { ldnull  throw } catch [System.Runtime]System.Object {
      .try { pop  leave done } finally { endfinally }
    }
  done: ret
  }
  .method public static void EndlessFinally() noinlining {
    .try { call void Cases::Nothing()  leave done } finally { ldnull  throw }
  done: call void Cases::Nothing()  ret
  }
  .method public static void Retry() noinlining {
    .locals init (int32 turn)
    .try { ldnull  throw  resume: leave done } catch [System.Runtime]System.Object { pop  leave resume }
  done: ret
  }
}

.class private abstract sealed Program extends [System.Runtime]System.Object {
  // Each case is a method of its own, so its fault may be raised at any time between its call and the bad instruction.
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
    ldstr "branch into a catch block"  ldftn void Cases::IntoCatch()  call void Program::Try(string, native int)
    ldstr "branch into the middle of a try block"  ldftn void Cases::IntoTry()  call void Program::Try(string, native int)
    ldstr "leave into the middle of a try block"  ldftn void Cases::LeaveIntoTry()  call void Program::Try(string, native int)
    ldstr "branch into a filter"  ldftn void Cases::IntoFilter()  call void Program::Try(string, native int)
    ldstr "a try block falls into its filter"  ldftn void Cases::FallsIntoFilter()  call void Program::Try(string, native int)
    ldstr "leave into a filter"  ldftn void Cases::LeaveIntoFilter()  call void Program::Try(string, native int)
    ldstr "branch into a finally block"  ldftn void Cases::IntoFinally()  call void Program::Try(string, native int)
    ldstr "branch into a fault block"  ldftn void Cases::IntoFault()  call void Program::Try(string, native int)
    ldstr "branch out of a filter"  ldftn void Cases::OutOfFilter()  call void Program::Try(string, native int)
    ldstr "a filter falls into its handler"  ldftn void Cases::FilterFalls()  call void Program::Try(string, native int)
    ldstr "branch out of a finally block"  ldftn void Cases::OutOfFinally()  call void Program::Try(string, native int)
    ldstr "branch out of a catch block"  ldftn void Cases::OutOfCatch()  call void Program::Try(string, native int)
    ldstr "branch out of a try block"  ldftn void Cases::OutOfTry()  call void Program::Try(string, native int)
    ldstr "leave from a catch block out of a finally block"  ldftn void Cases::LeaveTwoHandlers()  call void Program::Try(string, native int)
    ldstr "a tail call in a try block"  ldftn void Cases::TailInTry()  call void Program::Try(string, native int)
    ldstr "a tail call in a catch block"  ldftn void Cases::TailInCatch()  call void Program::Try(string, native int)
    ldstr "a tail call that no ret follows"  ldftn void Cases::TailGoesOn()  call void Program::Try(string, native int)
    ldstr "a tail call whose result is dropped"  ldftn void Cases::TailPops()  call void Program::Try(string, native int)
    ldstr "tail. before no call"  ldftn void Cases::TailOfNoCall()  call void Program::Try(string, native int)
    ldstr "jmp in a try block"  ldftn void Cases::JumpInTry()  call void Program::Try(string, native int)
    ldstr "a value on the stack where a try block begins"  ldftn void Cases::StackAtTry()  call void Program::Try(string, native int)
    ldstr "the exception on the stack where a try block begins"  ldftn void Cases::StackAtTryInCatch()  call void Program::Try(string, native int)
    ldstr "valid: a finally block that only throws"  ldftn void Cases::EndlessFinally()  call void Program::Try(string, native int)
    ldstr "valid: leave from a catch block into its try block"  ldftn void Cases::Retry()  call void Program::Try(string, native int)
    ret
  }
}
