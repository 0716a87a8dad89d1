/* vm/diag/trace/default_sources.h - the class library's own EventSources: the runtime's, its counters and its meters.
 *
 * CoreCLR makes them at start-up. Here they wait until a listener or a session may want them. */
#pragma once

/* In managed mode; may leave an exception pending. Each source is a singleton, so the call can be repeated. */
void default_sources_make(void);
