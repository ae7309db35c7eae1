#include "tests/programs/nvtx/library.h"

#include <nvtx3/nvToolsExt.h>

void library_pop(const char *domain)
{
    nvtxDomainRangePop(nvtxDomainCreateA(domain));
}
