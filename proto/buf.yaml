version: v2
lint:
  use:
    - STANDARD
  except:
    # People read these values in replies: EXHAUSTED, not REASON_EXHAUSTED.
    - ENUM_VALUE_PREFIX
  ignore:
    # Other projects' protocols, whose names are not ours to choose.
    - grpc
    - envoy
    - etcd
    # What nodes say to each other, which is no API.
    - node
  ignore_only:
    # Stream carries the messages of Batch.
    RPC_REQUEST_RESPONSE_UNIQUE: [tokenbudget/v1/budget.proto]
    RPC_REQUEST_STANDARD_NAME: [tokenbudget/v1/budget.proto]
    RPC_RESPONSE_STANDARD_NAME: [tokenbudget/v1/budget.proto]
