/* An alert as a text file, for a bug report. */
#pragma once

#include "core/model/model.h"

/* Writes a new file in the current folder, and answers with a notice. */
void save_alert(struct model *model, uint64_t id);
