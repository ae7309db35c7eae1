// tracker exit|throw: a C++ program that calls exit() in mid-run, or lets an exception go.
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "tests/programs/crash/crash.h"

struct Tracker {
    [[gnu::noinline]] void update(const std::string &how);
};

void Tracker::update(const std::string &how)
{
    if (how == "throw")
        throw std::runtime_error("lost the target");
    std::exit(1);
}

int main(int argc, char **argv)
{
    comm_init();
    infer_load();
    warm_up(nullptr, 1000);
    hold_frames();
    Tracker().update(argc > 1 ? argv[1] : "exit");
}
