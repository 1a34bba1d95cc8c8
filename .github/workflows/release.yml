name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

env:
  NAMES: gateway one-shot provider-http provider-browser provider-stealth

jobs:
  test:
    permissions:
      contents: read
    uses: ./.github/workflows/ci.yml

  # It runs the dependencies' build scripts, and so may publish nothing.
  package:
    permissions:
      contents: read
    strategy:
      matrix: &machines
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    container: rust:1.100-bookworm
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: packaging/deb --into packages
      - name: Check that the tag is the version
        run: test "v$(dpkg-deb --field packages/*.deb Version | tr '~' -)" = "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.arch }}
          path: packages

  images:
    needs: [test, package]
    permissions:
      packages: write
    strategy:
      matrix: *machines
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: ${{ matrix.arch }}
      - &log-in
        name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: |
          images=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}
          docker login "${images%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          printf '%s\n' "IMAGES=$images" "VERSION=${GITHUB_REF_NAME#v}" >>"$GITHUB_ENV"
      - name: Build the images from the package, and push them
        env:
          ABG_BASE_IMAGE: debian:bookworm-slim
          ARCH: ${{ matrix.arch }}
        run: |
          dpkg-deb --extract ./*.deb package
          for name in $NAMES; do
            package/usr/bin/abg-images "$name"
            docker tag "abg-$name" "$IMAGES/abg-$name:$VERSION-$ARCH"
            docker push "$IMAGES/abg-$name:$VERSION-$ARCH"
          done

  publish:
    needs: images
    permissions:
      contents: write
      packages: write
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v8
        with:
          merge-multiple: true
      - *log-in
      - name: Give both architectures one tag
        run: |
          for name in $NAMES; do
            image=$IMAGES/abg-$name
            tags=(--tag "$image:$VERSION")
            [[ $VERSION == *-* ]] || tags+=(--tag "$image:latest")
            docker buildx imagetools create "${tags[@]}" "$image:$VERSION"-{amd64,arm64}
          done
      - name: Publish the packages
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum ./*.deb >SHA256SUMS
          options=(--verify-tag --notes "The images' prefix is \`$IMAGES\`. See docs/install.md and CHANGELOG.md.")
          [[ $VERSION != *-* ]] || options+=(--prerelease)
          gh release create "$GITHUB_REF_NAME" "${options[@]}" ./*.deb SHA256SUMS
