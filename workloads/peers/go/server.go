// The Go side of http/site.h: a goroutine for each connection. It leaves net/http out, which would
// do far more for each request than the other servers.
package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

const fileBytes, patience = 4096, 10 * time.Minute

type site struct {
	file       string
	heavySteps int64
}

func readStart(path string, into []byte) {
	file, err := os.Open(path)
	check(err)
	_, err = io.ReadFull(file, into)
	check(err)
	check(file.Close())
}

func (self *site) serve(connection net.Conn) {
	body := []byte("Hello, world!")
	if self.file != "" {
		body = make([]byte, fileBytes)
	}
	head := fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n", len(body))
	reply, request := append([]byte(head), body...), make([]byte, 512)
	for size := 0; ; {
		connection.SetDeadline(time.Now().Add(patience))
		count, err := connection.Read(request[size:])
		if err != nil {
			return
		}
		if size += count; !bytes.Contains(request[:size], []byte("\r\n\r\n")) {
			continue
		}
		if bytes.HasPrefix(request[:size], []byte("GET /heavy ")) {
			request[0] = byte(work(uint64(size), self.heavySteps)) // so that the work is kept
		}
		size = 0
		if self.file != "" {
			readStart(self.file, reply[len(head):])
		}
		if _, err = connection.Write(reply); err != nil {
			return
		}
	}
}

// The harness's client warms it up and measures it.
func openServer() workload {
	self := &site{text("file"), integer("heavy_steps")}
	for left := integer("connections") + integer("hogs"); left > 0; left-- {
		connection, err := net.Dial("tcp", "127.0.0.1:"+text("port"))
		check(err)
		go self.serve(connection)
	}
	return self
}

func (*site) run(int64) {}

func (*site) report() {}
