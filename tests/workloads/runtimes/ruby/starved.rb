# A hog keeps the GVL from threads that wait for a slow holder's Mutex, and from a Queue's worker.
# It answers a line of input once two more requests are served.
class Cache
  LOCK = Mutex.new
  def refresh = LOCK.synchronize { sleep 0.3 }
  def get = LOCK.synchronize {}
end

def start(name, &work)
  Thread.new do
    Thread.current.name = name
    loop(&work)
  end
end

def burn
  i = 0
  i += 1 while i < 100_000_000
end

cache = Cache.new
jobs, served = Array.new(2) { Queue.new }
start("refresher") { cache.refresh.then { sleep 0.01 } }
2.times { start("web #{_1}") { (served << cache.get).then { sleep 0.01 } } }
start("feeder") { (jobs << 1).then { sleep 0.01 } }
start("worker") { jobs.pop }
start("hog") { burn }
puts "ready"
$stdout.flush
while $stdin.gets
  served.clear
  2.times { served.pop }
  puts "served"
  $stdout.flush
end
