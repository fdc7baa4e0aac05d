# Known call trees. Each leaf spins for the seconds of CPU time in the first argument.

SECONDS = Float(ARGV.fetch(0))

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def count_up
  i = 0
  i += 1 while i < 5000
end

def spin(seconds = SECONDS)
  deadline = cpu_time + seconds
  count_up while cpu_time < deadline
end

module Shop
  module Pricing
    def price = spin
    def self.table = spin
  end

  class Orders
    include Pricing
    @cache = "no class path"

    def self.build = spin
    def <<(_order) = spin
    def größe = spin
    def matches = "order 7" =~ /\d/ && spin
    define_method(:defined) { spin }

    def run
      [1].each do
        1.upto(1) { spin }
      end
    end

    def recover
      raise "planted"
    rescue RuntimeError
      spin
    end

    def evaluate = instance_eval("spin")
    def produce = Enumerator.new { |out| out << spin }.next
    def recurse(depth) = depth.zero? ? spin : recurse(depth - 1)
    def bottomless(depth) = depth.zero? ? spin : bottomless(depth - 1)
    def through_c = Extension.sort { spin }
    def from_c_to_c = Extension.relay(SECONDS)
  end

  NamedLate = Class.new do
    @label = "no class path".freeze
    def work = spin
  end
end

# Its lines are far enough apart to be in each part of the table of lines.
eval <<~RUBY, binding, "long.rb", 1
  def long_method(x)
  #{(2..400).map { |line| [3, 30, 390].include?(line) ? "spin(SECONDS / 2)" : "x += 1" }.join("\n")}
  end
RUBY

def even = spin(SECONDS / 8)
def odd = spin(SECONDS / 8)

# Code, methods and classes die, and others take their addresses or move there.
def reuse
  24.times do |number|
    eval "class Made#{number}; def run = [1].each { #{number.even? ? 'even' : 'odd'} }; end",
         TOPLEVEL_BINDING, "made.rb"
    Object.const_get("Made#{number}").new.run
    Object.send(:remove_const, "Made#{number}")
    number % 8 == 7 ? GC.compact : GC.start
  end
end

def main
  orders = Shop::Orders.new
  orders.run
  Shop::Orders.build
  orders.price
  Shop::Pricing.table
  orders << 1
  orders.größe
  orders.matches
  orders.defined
  orders.recover
  orders.evaluate
  orders.produce
  orders.recurse(60)
  orders.bottomless(1500)
  orders.through_c if defined?(Extension)
  orders.from_c_to_c if defined?(Extension)
  Shop::NamedLate.new.work
  Class.new { def nameless = spin }.new.nameless
  long_method(0)
  reuse
  Thread.new do
    Thread.current.name = "packs the orders ✓ of today"
    spin
  end.join
  Process.wait(fork { spin })
end

main
