#pragma once

/* Pops in the domain so named. A library has NVTX tables of its own, and makes the domain anew. */
__attribute__((visibility("default"))) void library_pop(const char *domain);
