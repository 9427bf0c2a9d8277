package main

func openPingpong() workload {
	trips := integer("tasks")
	return newDriver(func() (hits int64) {
		there, back := make(chan int64), make(chan int64)
		go func() {
			for hits := range there {
				back <- hits + 1
			}
		}()
		for left := trips; left > 0; left-- {
			there <- hits + 1
			hits = <-back
		}
		close(there)
		return hits
	})
}
