#include "harness/cli/gbench.h"

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace {

sb_gbench_outcome refuse(const std::string &message) {
    std::fprintf(stderr, "stealbench: %s\n", message.c_str());
    return SB_GBENCH_REFUSED;
}

using benchmark::BenchmarkReporter;

// What a failed run claims, so that the library asks for no longer one. SkipWithError can crash it.
constexpr double long_enough_seconds = 1e9;

// The library's CPU time is this process's, which only waits. The trial's travels as a counter, so
// that it gets the library's statistics, and then takes the other's place.
constexpr char cpu_counter[] = "cpu_seconds";

// Passes on what was measured to one of the library's reporters.
class Relay : public BenchmarkReporter {
  public:
    Relay(BenchmarkReporter *target, const std::set<std::string> &left_out, std::string path = "")
        : target_(target), left_out_(left_out), path_(std::move(path)) {
    }

    // Only now, with flags and filter accepted, may an earlier result be overwritten.
    bool ReportContext(const Context &context) override {
        if (!path_.empty()) {
            file_.open(path_);
            if (!check_file())
                return false;
            target_->SetOutputStream(&file_);
            target_->SetErrorStream(&file_);
        }
        started = true;
        return target_->ReportContext(context);
    }

    void ReportRuns(const std::vector<Run> &runs) override {
        if (runs.empty() || left_out_.count(runs[0].run_name.function_name))
            return;
        std::vector<Run> corrected = runs;
        for (Run &run : corrected) {
            bool is_ratio = run.aggregate_unit == benchmark::kPercentage;
            run.cpu_accumulated_time = run.counters[cpu_counter].value *
                                       (is_ratio ? 1 : static_cast<double>(run.iterations));
            run.counters.clear();
        }
        target_->ReportRuns(corrected);
        reported = true;
        check_file();
    }

    void Finalize() override {
        if (!started)
            return;
        target_->Finalize();
        check_file();
    }

    bool started = false, reported = false, failed = false;

  private:
    bool check_file() {
        if (!path_.empty() && !failed && !file_.flush()) {
            failed = true;
            std::fprintf(stderr, "stealbench: cannot write %s: %s\n", path_.c_str(),
                         std::strerror(errno));
        }
        return !failed;
    }

    BenchmarkReporter *target_;
    const std::set<std::string> &left_out_;
    std::string path_;
    std::ofstream file_;
};

// The library keeps the values of its flags to itself. As there: the last one, or the environment.
std::string flag_value(const std::vector<std::string> &flags, std::string name,
                       const char *fallback = "") {
    std::string start = "--" + name + "=";
    for (auto flag = flags.rbegin(); flag != flags.rend(); ++flag)
        if (flag->rfind(start, 0) == 0)
            return flag->substr(start.size());
    std::transform(name.begin(), name.end(), name.begin(), ::toupper);
    const char *variable = std::getenv(name.c_str());
    return variable ? variable : fallback;
}

std::unique_ptr<BenchmarkReporter> file_reporter(const std::string &format) {
    if (format == "json")
        return std::make_unique<benchmark::JSONReporter>();
    BENCHMARK_DISABLE_DEPRECATED_WARNING
    if (format == "csv")
        return std::make_unique<benchmark::CSVReporter>();
    BENCHMARK_RESTORE_DEPRECATED_WARNING
    return std::make_unique<benchmark::ConsoleReporter>(benchmark::ConsoleReporter::OO_None);
}

// The library answers a bad choice with its help, and then exits with 0.
void refuse_choice() {
    refuse("--benchmark_format, _out_format, _time_unit or _color has a value that it cannot take; "
           "'stealbench gbench --help' shows the valid ones");
    std::exit(2);
}

// Returns the first flag that the library did not take, or nothing.
std::string initialize(std::vector<std::string> flags) {
    static char program[] = "stealbench"; // the library keeps this pointer
    std::vector<char *> arguments = {program};
    for (std::string &flag : flags)
        arguments.push_back(flag.data());
    int count = static_cast<int>(arguments.size());
    arguments.push_back(nullptr);
    benchmark::Initialize(&count, arguments.data(), refuse_choice);
    benchmark::AddCustomContext("stealbench_version", SB_VERSION);
    return count > 1 ? arguments[1] : "";
}

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): the library's registry owns them

// The library's statistics need every repetition to have exactly the count that it asked for.
void add(const sb_gbench &each, std::set<std::string> &left_out) {
    auto body = [&each, &left_out](benchmark::State &state) {
        auto ops = static_cast<uint64_t>(state.max_iterations);
        sb_op_cost cost = {};
        bool measured = !left_out.count(each.name) && each.measure(each.context, ops, &cost);
        if (!measured)
            left_out.insert(each.name);
        while (state.KeepRunningBatch(state.max_iterations))
            state.SetIterationTime(measured ? cost.wall_ns * static_cast<double>(ops) / 1e9
                                            : long_enough_seconds);
        state.counters[cpu_counter] = cost.cpu_ns / 1e9;
        state.SetLabel(each.label);
    };
    benchmark::RegisterBenchmark(each.name, body)->UseManualTime();
}

} // namespace

sb_gbench_outcome sb_gbench_run(const char *const *typed, size_t flag_count,
                                const sb_gbench *benchmarks, size_t count) {
    std::vector<std::string> flags(typed, typed + flag_count);
    if (!flag_value(flags, "benchmark_perf_counters").empty())
        return refuse("--benchmark_perf_counters would miss the trial's process; "
                      "use 'stealbench run --events'");
    if (std::strtol(flag_value(flags, "benchmark_repetitions", "1").c_str(), nullptr, 10) < 1)
        return refuse("--benchmark_repetitions must be 1 or more");
    std::string path = flag_value(flags, "benchmark_out");
    if (!path.empty())
        flags.emplace_back("--benchmark_out=/dev/null"); // the relay opens the real one
    std::string rejected = initialize(flags);
    if (!rejected.empty())
        return refuse("this Google Benchmark does not take '" + rejected +
                      "'; 'stealbench gbench --help' shows what it does");

    std::set<std::string> left_out;
    for (size_t i = 0; i < count; i++)
        add(benchmarks[i], left_out);
    auto writer = file_reporter(flag_value(flags, "benchmark_out_format", "json"));
    Relay display(benchmark::CreateDefaultDisplayReporter(), left_out);
    Relay file(writer.get(), left_out, path);
    if (benchmark::RunSpecifiedBenchmarks(&display, path.empty() ? nullptr : &file) == 0)
        return refuse("--benchmark_filter selects nothing; --benchmark_list_tests shows the names");
    if (file.failed)
        return file.started ? SB_GBENCH_UNWRITTEN : SB_GBENCH_REFUSED;
    return display.started && !display.reported ? SB_GBENCH_EMPTY : SB_GBENCH_DONE;
}

// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

void sb_gbench_print_flags(void) {
    benchmark::PrintDefaultHelp();
}
