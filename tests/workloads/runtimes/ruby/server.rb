# A pool of workers. Three take turns at a slow query behind one lock, and the others have no work.
class Store
  def initialize = @lock = Mutex.new
  def slow_query = sleep(0.02)
  def fetch = @lock.synchronize { slow_query }
end

class Server
  def initialize(store) = @store = store
  def handle(_request) = @store.fetch

  def start_worker(name, requests)
    Thread.new do
      Thread.current.name = name
      while (request = requests.pop)
        handle(request)
        Thread.pass
      end
    end
  end
end

server = Server.new(Store.new)
requests = Queue.new(1..100_000)
3.times { server.start_worker("busy #{_1}", requests) }
4.times { server.start_worker("idle #{_1}", Queue.new) }
sleep 0.05
puts "ready"
$stdout.flush
$stdin.read
