package main

import "sync"

func openSpawn() workload {
	tasks, width := integer("tasks"), integer("width")
	numbers := make([]int64, width)
	var group sync.WaitGroup
	returnNumber := func(slot *int64, number int64) {
		*slot = number
		group.Done()
	}
	return newDriver(func() (sum int64) {
		for done := int64(0); done < tasks; done += width {
			batch := numbers
			if tasks-done < width {
				batch = numbers[:tasks-done]
			}
			group.Add(len(batch))
			for i := range batch {
				go returnNumber(&batch[i], done+int64(i)+1)
			}
			group.Wait()
			sum += collect(batch)
		}
		return sum
	})
}
