// The server of latency/server_vthread.c on goroutines; see latency/server_peer.c.
package main

import (
	"encoding/binary"
	"io"
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

const (
	clockMonotonic, absoluteTime = 1, 1
	warmUpRequests, warmUpGapNs  = 250, 40_000
)

// Go hides the value of its monotonic clock, which is the kernel's.
var clockOrigin = time.Now()
var clockOriginNs = findClockOrigin()

// Each try errs on the late side, by the time between its two readings.
func findClockOrigin() (origin int64) {
	for try := 0; try < 100; try++ {
		var reading syscall.Timespec
		elapsed := int64(time.Since(clockOrigin))
		syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockMonotonic, uintptr(unsafe.Pointer(&reading)), 0)
		if try == 0 || reading.Nano()-elapsed < origin {
			origin = reading.Nano() - elapsed
		}
	}
	return origin
}

func monotonicNs() int64 {
	return clockOriginNs + int64(time.Since(clockOrigin))
}

func sleepGoroutineUntil(deadline int64) {
	time.Sleep(time.Duration(deadline - monotonicNs()))
}

func sleepThreadUntil(deadline int64) {
	until := syscall.NsecToTimespec(deadline)
	for monotonicNs() < deadline {
		syscall.Syscall6(syscall.SYS_CLOCK_NANOSLEEP, clockMonotonic, absoluteTime,
			uintptr(unsafe.Pointer(&until)), 0, 0, 0)
	}
}

type serveWindow struct {
	due, finished                 []int64 // `finished` has one more, for requests that only warm up
	start, duration, serviceSteps int64
	sleep                         time.Duration
	open, hogStepsDone            atomic.Int64
	kept                          atomic.Uint64 // so that the work is done
	over                          atomic.Bool
	drained                       chan struct{}
}

func newServeWindow(due []int64, duration int64) *serveWindow {
	window := &serveWindow{due: due, finished: make([]int64, len(due)+1), duration: duration,
		serviceSteps: integer("service_steps"), drained: make(chan struct{})}
	if text("request") == "sleep" {
		window.sleep = time.Duration(integer("sleep"))
	}
	window.open.Store(int64(len(due)) + 1) // `drain` takes the last one
	return window
}

func (window *serveWindow) countDown() {
	if window.open.Add(-1) == 0 {
		close(window.drained)
	}
}

func (window *serveWindow) serve(index int, client net.Conn, reply []byte) {
	time.Sleep(window.sleep)
	if !window.over.Load() {
		window.kept.Store(work(uint64(index), window.serviceSteps))
	}
	if client != nil {
		_, err := client.Write(reply)
		check(err)
	}
	atomic.StoreInt64(&window.finished[index], monotonicNs())
	window.countDown()
}

func (window *serveWindow) hog(hogSteps int64) {
	slice, rest := integer("slice_steps"), time.Duration(integer("hog_sleep_ns"))
	yields := text("hog_rest") == "yield"
	for !window.over.Load() {
		for left := hogSteps; left > 0 && !window.over.Load(); left -= slice {
			steps := slice
			if left < slice {
				steps = left
			}
			window.kept.Store(work(uint64(left), steps))
			window.hogStepsDone.Add(steps)
		}
		if yields {
			runtime.Gosched()
		} else {
			time.Sleep(rest)
		}
	}
}

// It sleeps in the way that suits Go better. With a processor idle, time.Sleep rounds up to a
// millisecond. With none, a system call keeps one from the hogs and costs them a third of their work.
func (window *serveWindow) generate() {
	sleepUntil := sleepThreadUntil
	if integer("hogs") >= integer("carriers") {
		sleepUntil = sleepGoroutineUntil
	}
	for index, due := range window.due {
		sleepUntil(window.start + due)
		go window.serve(index, nil, nil)
	}
	sleepUntil(window.start + window.duration)
}

func (window *serveWindow) drain() {
	window.countDown()
	select {
	case <-window.drained:
	case <-time.After(time.Duration(integer("grace_ns"))):
	}
	window.over.Store(true)
}

type server struct {
	file     []byte
	measured *serveWindow
	current  atomic.Pointer[serveWindow]
}

func (self *server) read(client net.Conn) {
	for {
		request := make([]byte, 8)
		if _, err := io.ReadFull(client, request); err != nil {
			return
		}
		go self.current.Load().serve(int(binary.LittleEndian.Uint64(request)), client, request)
	}
}

func warmUpServer() {
	due := make([]int64, warmUpRequests)
	for i := range due {
		due[i] = int64(i) * warmUpGapNs
	}
	for end := monotonicNs() + integer("warm_up_ns"); monotonicNs() < end; {
		window := newServeWindow(due, 0)
		window.start = monotonicNs()
		window.generate()
		window.drain()
		<-window.drained
	}
}

func openServe() workload {
	runtime.GOMAXPROCS(int(integer("carriers")))
	warmUpServer()
	file, err := os.ReadFile(text("arrivals"))
	check(err)
	due := make([]int64, len(file)/16)
	for i := range due {
		due[i] = int64(binary.LittleEndian.Uint64(file[8+16*i:]))
	}
	self := &server{file: file, measured: newServeWindow(due, integer("duration"))}
	self.current.Store(newServeWindow(due, 0))
	for i := integer("connections"); i > 0; i-- {
		client, err := net.Dial("tcp", "127.0.0.1:"+text("port"))
		check(err)
		go self.read(client)
	}
	runtime.GC()
	return self
}

func (self *server) run(step int64) {
	window := self.measured
	if step == 1 {
		self.current.Store(window)
		for i := integer("hogs"); i > 0; i-- {
			go window.hog(integer("hog_steps"))
		}
		window.start = monotonicNs()
		if integer("connections") == 0 {
			window.generate()
		}
		return
	}
	workNs := float64(window.hogStepsDone.Load()) / number("work_steps_per_ns")
	elapsed := monotonicNs() - window.start
	window.drain()
	if integer("hogs") > 0 {
		send("metric hog_cores", workNs/float64(elapsed))
	}
}

func (self *server) report() {
	window := self.measured
	<-window.drained
	binary.LittleEndian.PutUint64(self.file, uint64(window.start))
	for i := range window.due {
		binary.LittleEndian.PutUint64(self.file[16+16*i:], uint64(window.finished[i]))
	}
	check(os.WriteFile(text("arrivals"), self.file, 0))
}
