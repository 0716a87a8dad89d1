/* gc/notifications.h - tells a program that has asked when a collection of the old generation approaches, and has
 * ended. */
#pragma once

#include "vm/base/base.h"

/* In the pause. */
void notifications_after_pause(bool began_old, bool ended_old);
