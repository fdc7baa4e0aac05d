# Three methods that take 60%, 30% and 10% of the time.
def spin(rounds)
  i = 0
  i += 1 while i < rounds
end

def large = spin(60_000)
def medium = spin(30_000)
def small = spin(10_000)

puts "ready"
$stdout.flush
loop do
  large
  medium
  small
end
