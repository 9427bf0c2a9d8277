#include "harness/trial/timed_loop.h"

#include <benchmark/benchmark.h>

#include <string>
#include <vector>

namespace {

// Google Benchmark aims 40% above the least time that it accepts.
constexpr double least_share_of_window = 0.75;

// A failed window claims this, which ends the loop. SkipWithError can abort or crash the library.
constexpr double long_enough_seconds = 1e9;

class SilentReporter : public benchmark::BenchmarkReporter {
    bool ReportContext(const Context &) override {
        return true;
    }
    void ReportRuns(const std::vector<Run> &) override {
    }
};

// The library takes its defaults from BENCHMARK_* variables. A version ignores flags that it lacks.
void override_environment() {
    static std::string flags[] = {"stealbench",
                                  "--benchmark_filter=.",
                                  "--benchmark_list_tests=false",
                                  "--benchmark_dry_run=false",
                                  "--benchmark_repetitions=1",
                                  "--benchmark_min_warmup_time=0",
                                  "--benchmark_perf_counters=",
                                  "--benchmark_format=console",
                                  "--benchmark_out="};
    std::vector<char *> arguments;
    for (std::string &flag : flags)
        arguments.push_back(flag.data());
    int count = static_cast<int>(arguments.size());
    arguments.push_back(nullptr);
    benchmark::Initialize(&count, arguments.data());
}

} // namespace

void sb_timed_loop_prepare(void) {
    benchmark::CPUInfo::Get();
    benchmark::SystemInfo::Get();
}

void sb_timed_loop(sb_window_function *window, void *context, int64_t window_ns) {
    override_environment();
    auto body = [=](benchmark::State &state) {
        while (state.KeepRunningBatch(state.max_iterations)) {
            int64_t elapsed = window(context, static_cast<uint64_t>(state.max_iterations));
            state.SetIterationTime(elapsed < 0 ? long_enough_seconds
                                               : static_cast<double>(elapsed) / 1e9);
        }
    };
    double least_seconds = least_share_of_window * static_cast<double>(window_ns) / 1e9;
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library's registry owns it
    benchmark::RegisterBenchmark("trial", body)->UseManualTime()->MinTime(least_seconds);
    SilentReporter reporter;
    benchmark::RunSpecifiedBenchmarks(&reporter);
    benchmark::ClearRegisteredBenchmarks();
}
