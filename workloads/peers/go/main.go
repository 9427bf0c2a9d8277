// The Go end of the protocol in peers/process.h. A workload is a file and a line in `workloads`.
//
// There is no go.mod, because its version would hold a newer Go to an older runtime's defaults. So
// the code must suit every Go from 1.19, and no closure may capture a loop variable.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
)

type workload interface {
	// The timed call. Sends `wall_ns`.
	run(iterations int64)
	report()
}

// Each function starts its workload and warms it up for `warm_up_ns`.
var workloads = map[string]func() workload{
	"serve":    openServe,
	"server":   openServer,
	"pipeline": openPipeline,
	"spawn":    openSpawn,
	"yield":    openYield,
	"pingpong": openPingpong,
	"parked":   openParked,
}

const protocolVersion = "v2"

var keys = map[string]string{}

func text(key string) string {
	return keys[key]
}

func integer(key string) int64 {
	value, err := strconv.ParseInt(text(key), 10, 64)
	check(err)
	return value
}

func number(key string) float64 {
	value, err := strconv.ParseFloat(text(key), 64)
	check(err)
	return value
}

// One line, from any goroutine.
func send(words ...any) {
	fmt.Println(words...)
}

func check(err error) {
	if err != nil {
		send("failed Go:", err)
		os.Exit(1)
	}
}

// sb_work of measure/work.h.
func work(value uint64, steps int64) uint64 {
	for ; steps > 0; steps-- {
		value = (value^(value>>29))*0xbf58476d1ce4e5b9 + 1
	}
	return value
}

func answerCommands(chosen workload) {
	send("done")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); send("done") {
		if input.Text() == "report" {
			chosen.report()
			continue
		}
		iterations, err := strconv.ParseInt(strings.TrimPrefix(input.Text(), "run "), 10, 64)
		check(err)
		chosen.run(iterations)
	}
}

func main() {
	for _, argument := range os.Args[2:] {
		key, value, _ := strings.Cut(argument, "=")
		keys[key] = value
	}
	send("note Go", strings.TrimPrefix(runtime.Version(), "go"))
	runtime.GOMAXPROCS(int(integer("threads")))
	name, version, _ := strings.Cut(os.Args[1], ".")
	if open, known := workloads[name]; known && version == protocolVersion {
		answerCommands(open())
	} else {
		send("skipped the Go peer was built without this workload: run `make peers`")
	}
}
