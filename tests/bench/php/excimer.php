<?php
// Runs before each request, and profiles it with Excimer if the query asks for that.

if (isset($_GET['excimer'])) {
    $excimer = new ExcimerProfiler();
    $excimer->setEventType(EXCIMER_REAL);
    $excimer->setPeriod(1 / $_GET['excimer']);
    $excimer->setFlushCallback(fn($log) => $log->formatCollapsed(), PHP_INT_MAX);
    $excimer->start();
}
