# Passes each TCP connection to any node that is ready. It knows nothing of owners or tokens.
static_resources:
  listeners:
    - address:
        socket_address: {address: 0.0.0.0, port_value: 50051}
      filter_chains:
        - filters:
            - name: envoy.filters.network.tcp_proxy
              typed_config:
                "@type": &tcp type.googleapis.com/envoy.extensions.filters.network.tcp_proxy.v3.TcpProxy
                stat_prefix: main
                cluster: main
                max_connect_attempts: 3
    - address:
        socket_address: {address: 0.0.0.0, port_value: 50052}
      filter_chains:
        - filters:
            - name: envoy.filters.network.tcp_proxy
              typed_config:
                "@type": *tcp
                stat_prefix: gateway
                cluster: gateway
                max_connect_attempts: 3
    - address:
        socket_address: {address: 0.0.0.0, port_value: 8081}
      filter_chains:
        - filters:
            - name: envoy.filters.network.tcp_proxy
              typed_config:
                "@type": *tcp
                stat_prefix: http
                cluster: http
                max_connect_attempts: 3

  clusters:
    - name: main
      type: STRICT_DNS
      dns_lookup_family: V4_ONLY
      connect_timeout: 1s
      # gRPC callers keep one connection, which would stay on a node that is cut off from etcd.
      close_connections_on_host_health_failure: true
      health_checks: &ready
        - http_health_check:
            path: /readyz
            # Otherwise the first 503 would cut the calls that a stopping node is finishing.
            retriable_statuses: [{start: 503, end: 504}]
          timeout: 1s
          interval: 1s
          no_traffic_interval: 1s
          healthy_threshold: 1
          unhealthy_threshold: 3
      common_lb_config: &only-ready {healthy_panic_threshold: {value: 0}}
      circuit_breakers: &limits
        thresholds: [{max_connections: 12288, max_pending_requests: 12288}]
      load_assignment:
        cluster_name: main
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address: {socket_address: {address: nodes, port_value: 50051}}
                  health_check_config: {port_value: 8081}
    - name: gateway
      type: STRICT_DNS
      dns_lookup_family: V4_ONLY
      connect_timeout: 1s
      close_connections_on_host_health_failure: true
      health_checks: *ready
      common_lb_config: *only-ready
      circuit_breakers: *limits
      load_assignment:
        cluster_name: gateway
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address: {socket_address: {address: nodes, port_value: 50052}}
                  health_check_config: {port_value: 8081}
    - name: http
      type: STRICT_DNS
      dns_lookup_family: V4_ONLY
      connect_timeout: 1s
      close_connections_on_host_health_failure: true
      health_checks: *ready
      common_lb_config: *only-ready
      circuit_breakers: *limits
      load_assignment:
        cluster_name: http
        endpoints:
          - lb_endpoints:
              - endpoint:
                  address: {socket_address: {address: nodes, port_value: 8081}}
                  health_check_config: {port_value: 8081}
