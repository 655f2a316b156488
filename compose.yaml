# The service over PostgreSQL. docs/deploying.md says how to run it.
services:
  alsoliked:
    build: .
    command: ["serve", "postgresql://shop@database/shop", "--create", "--host", "0.0.0.0", "--port", "8000"]
    environment:
      ALSOLIKED_API_KEY: ${ALSOLIKED_API_KEY:?Set it to a long random text}
      PGPASSWORD: ${POSTGRES_PASSWORD:?Set it to a long random text}
    # Other settings of the service, such as its other keys, may stand here too.
    env_file:
      - path: .env
        required: false
    ports:
      - "127.0.0.1:8000:8000"
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL
    init: true
    restart: unless-stopped
    # Requests that are under way get 30 seconds to finish.
    stop_grace_period: 35s
    depends_on:
      database:
        condition: service_healthy

  database:
    image: postgres:17
    environment:
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to a long random text}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new database answers on its socket alone.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "shop"]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  database:
