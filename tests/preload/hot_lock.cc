// A queue between C++ threads, whose std::mutex is the hot lock. It prints the sum of the items.
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <list>
#include <mutex>
#include <thread>

namespace shop {

std::mutex orders_lock;
std::condition_variable has_orders;
std::list<long> orders;

__attribute__((noinline)) void place(long order) {
    std::lock_guard<std::mutex> held(orders_lock); // the hot call site
    orders.push_back(order);
    if (order % 1000 == 0) // so that the other producer is sure to find the lock held
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
    has_orders.notify_one();
}

long take() {
    std::unique_lock<std::mutex> held(orders_lock);
    while (orders.empty())
        has_orders.wait_for(held, std::chrono::seconds(1));
    long order = orders.front();
    orders.pop_front();
    return order;
}

} // namespace shop

int main() {
    const long count = 20000;
    auto produce = [] {
        for (long order = 1; order <= count; order++)
            shop::place(order);
    };
    std::thread first(produce), second(produce);
    long sum = 0;
    for (long i = 0; i < 2 * count; i++)
        sum += shop::take();
    first.join();
    second.join();
    std::printf("%ld\n", sum);
    return 0;
}
