# Threads that wait in each way, until standard input is closed.
require "monitor"

def start(name, &work)
  Thread.new do
    Thread.current.name = name
    work.call
  end
end

def hold(lock) = lock.synchronize { sleep }
def enter(lock) = lock.synchronize {}

def hog
  i = 0
  i += 1 while true
end

def settle(thread) = (Thread.pass until thread.status == "sleep")

mutex = Mutex.new
monitor = Monitor.new
holder = start("holds the mutex, for long") { hold(mutex) }
[holder, start("in monitor") { hold(monitor) }].each { settle(_1) }
[start("mutex") { enter(mutex) },
 start("monitor") { enter(monitor) },
 start("queue") { Queue.new.pop },
 start("condition") { Mutex.new.then { |lock| lock.synchronize { ConditionVariable.new.wait(lock) } } },
 start("join") { holder.join },
 start("sleep") { sleep 1000 },
 start("naps") { loop { sleep 0.01 } }].each { settle(_1) }
2.times { |number| start("hog #{number}") { hog } }
puts "ready"
$stdout.flush
$stdin.read
