<?php
// Spends a little time in each of PHP's ways to call a function. Usage: features.php SCENE [AMOUNT]

namespace Shop;

// The scenes last for CPU time, so that a busy machine gives as many samples.
function cpu_ms(): float
{
    $usage = getrusage();
    return ($usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']) * 1e3 +
        ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e3;
}

function spin(int $turns = 100000): int
{
    $sum = 0;
    for ($i = 0; $i < $turns; $i++) { $sum = ($sum * 31 + $i) % 1000003; } // line: spin
    return $sum;
}

trait Audited
{
    public function audit(): void { spin(); }
}

class Orders
{
    use Audited;

    public function run(): void
    {
        spin(); // line: run
    }

    public static function closure(): void { (function () { spin(); })(); }
    public function __call($name, $arguments) { spin(); }
    public function __get($name) { return spin(); }
}

class Temporary
{
    public function __destruct() { spin(); }
}

function leaf() { yield spin(); yield spin(); }
function middle() { yield from leaf(); }
function outer() { yield from middle(); }
function compare($a, $b): int { spin(2000); return $a <=> $b; }
function in_fiber(): void { spin(); \Fiber::suspend(); }
function from_sql($value): int { return spin(1000); }
function recurse(int $depth): void { $depth ? recurse($depth - 1) : spin(); }
function reenter(int $depth): void { $depth ? array_map('Shop\reenter', [$depth - 1]) : spin(); }

function method(): void { (new Orders())->run(); }
function in_trait(): void { (new Orders())->audit(); }
function closure(): void { Orders::closure(); }
function free_closure(): void { (fn() => spin())(); }
function magic_call(): void { (new Orders())->missing(); }
function magic_get(): void { (new Orders())->missing; }
function destructor(): void { new Temporary(); }
function anonymous(): void { (new class { public function work() { spin(); } })->work(); }
function generator(): void { foreach (leaf() as $value); }
function delegation(): void { foreach (outer() as $value); }
function included(): void { require __DIR__ . '/included.php'; }
function evaluated(): void { eval('\Shop\spin();'); }
function callback(): void { $items = range(30, 1); usort($items, 'Shop\compare'); }
function internal_callback(): void { array_map('md5', [str_repeat('x', 500000)]); }
function fiber(): void { (new \Fiber('Shop\in_fiber'))->start(); }
function deep(): void { recurse(200); }
function too_deep(): void { recurse(2000); }
function too_deep_in_c(): void { reenter(200); }

function pattern(): void
{
    preg_match('/(\w+)\s+(\d+)\s[xy]\b/', str_repeat('ab cd 123 ', 5000)); // line: pattern
}

function query(): void
{
    static $database;

    if (!$database) {
        $database = new \PDO('sqlite::memory:');
        @$database->sqliteCreateFunction('from_sql', 'Shop\from_sql');
    }
    $database->query('WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n ' .
        'WHERE i < 100) SELECT sum(from_sql(i)) FROM n');
}

// After the call, the frame still has the call's instruction.
function after_call(): void
{
    $sum = spin(1); // line: before_loop
    for ($i = 0; $i < 200000; $i++) { $sum = ($sum * 31 + $i) % 1000003; } // line: loop
}

function repeat(string $scene, float $ms): void
{
    for ($end = cpu_ms() + $ms; cpu_ms() < $end;) {
        $scene(); // line: repeat
    }
}

function calls(float $ms): void
{
    $scenes = ['method', 'in_trait', 'closure', 'free_closure', 'magic_call', 'magic_get',
        'destructor', 'anonymous', 'generator', 'delegation', 'included', 'evaluated', 'callback',
        'internal_callback', 'deep', 'too_deep', 'too_deep_in_c', 'pattern', 'after_call',
        'reuse'];
    if (class_exists('Fiber')) {
        $scenes[] = 'fiber';
    }
    if (extension_loaded('pdo_sqlite')) {
        $scenes[] = 'query';
    }
    foreach ($scenes as $scene) {
        repeat("Shop\\$scene", $ms);
    }
}

function heavy(): void { repeat('Shop\spin', 60); }
function medium(): void { repeat('Shop\spin', 30); }
function light(): void { repeat('Shop\spin', 10); }

// Prints the milliseconds of each function, and the samples that Excimer has of it.
function shares(float $rounds): void
{
    $ms = $samples = ['heavy' => 0, 'medium' => 0, 'light' => 0];
    if (extension_loaded('excimer')) {
        $excimer = new \ExcimerProfiler();
        $excimer->setEventType(EXCIMER_CPU);
        $excimer->setPeriod(0.001);
        $excimer->start();
    }
    while ($rounds--) {
        foreach (array_keys($ms) as $name) {
            $start = cpu_ms();
            ("Shop\\$name")();
            $ms[$name] += cpu_ms() - $start;
        }
    }
    foreach (isset($excimer) ? array_keys($ms) : [] as $name) {
        $samples[$name] = $excimer->getLog()->aggregateByFunction()["Shop\\$name"]['inclusive'];
    }
    echo json_encode(['planted' => $ms, 'excimer' => $samples]), "\n";
}

function even(): void { spin(); }
function odd(): void { spin(); }

// Each piece of code is freed before the next is made, which has the same size.
function reuse(): void
{
    static $count;

    eval(++$count % 2 ? "(fn() => Shop\\odd()) ();\n" : "\n(fn() => Shop\\even())();");
}

function wait_for_input(): void
{
    echo "ready\n";
    fgets(STDIN); // line: wait
}

function waiting(): void { array_map('Shop\wait_for_input', [1]); }

function patterns(float $ms): void { repeat('Shop\pattern', $ms); }
function methods(float $ms): void { repeat('Shop\method', $ms); }

('Shop\\' . $argv[1])((float) ($argv[2] ?? 0));
echo function_exists('opcache_get_status') && (opcache_get_status()['jit']['on'] ?? false) ?
    "compiled\n" : "interpreted\n";
