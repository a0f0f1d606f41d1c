// However the host ends, its load ends with it. A kill cannot be held up by a busy thread.
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
// Ctrl-C reaches the whole process group. The host cancels the job, which stops this worker cleanly.
process.on('SIGINT', () => {});
