<?xml version="1.0" encoding="UTF-8"?>
<!-- Only lists the jars that Waged.java needs. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>trimtab</groupId>
  <artifactId>waged-driver</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.helix</groupId>
      <artifactId>helix-core</artifactId>
      <version>1.4.3</version>
    </dependency>
  </dependencies>
</project>
