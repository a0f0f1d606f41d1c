/** The settings that most often explain a difference in speed, with the likeliest first. */
export const SPEED_SETTINGS = `
  innodb_buffer_pool_size innodb_flush_log_at_trx_commit sync_binlog log_bin general_log
  innodb_redo_log_capacity innodb_log_file_size innodb_flush_method innodb_doublewrite optimizer_switch
  transaction_isolation performance_schema query_cache_type query_cache_size rpl_semi_sync_master_enabled
  rpl_semi_sync_source_enabled thread_handling innodb_io_capacity innodb_io_capacity_max
  innodb_adaptive_hash_index sort_buffer_size join_buffer_size tmp_table_size max_heap_table_size sql_mode
  slow_query_log long_query_time binlog_format character_set_server collation_server
  innodb_autoinc_lock_mode innodb_buffer_pool_instances innodb_change_buffering innodb_flush_neighbors
  innodb_log_buffer_size innodb_page_size innodb_read_io_threads innodb_write_io_threads
  innodb_thread_concurrency max_connections table_open_cache
  shared_buffers synchronous_commit fsync full_page_writes max_wal_size checkpoint_timeout wal_level wal_compression
  wal_buffers wal_sync_method commit_delay data_checksums work_mem effective_cache_size random_page_cost jit
  plan_cache_mode max_parallel_workers_per_gather autovacuum autovacuum_vacuum_cost_limit io_method huge_pages
  shared_preload_libraries log_statement log_min_duration_statement
`
  .trim()
  .split(/\s+/);

export const speedSettingsOf = (variables: Record<string, string>): Record<string, string> =>
  Object.fromEntries(Object.entries(variables).filter(([name]) => SPEED_SETTINGS.includes(name)));
