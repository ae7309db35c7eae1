/* The file that a recording keeps beside its trace. docs/recording.md describes it. */
#pragma once

#define RECORDING_FILE "pipetop.jsonl"

enum { RECORDING_FORMAT = 1 };
