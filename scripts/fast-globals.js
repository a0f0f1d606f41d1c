export { Buffer } from 'node:buffer';
export { performance } from 'node:perf_hooks';
