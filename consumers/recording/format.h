/* The journal that a recording keeps beside its trace. docs/recording.md describes it. */
#pragma once

#define RECORDING_FILE "pipetop.jsonl"
#define RECORDING_OLDER_FILE "pipetop.older.jsonl" /* with --record-max */

enum { RECORDING_FORMAT = 1 };
